"""What each command does, for the help, which must list them all without loading any."""

#: Each is the function of that name in the module NAME_command.
COMMANDS = {
    "reproduce": (
        "Run every experiment of the talk, and write one report.html. Repeating the command resumes it.\n\n"
        "log a has the covariance σ² exp(-‖s - t‖₁ / (2ℓ)). "
        "For a quick preview, add --mesh 32 --out runs/preview."
    ),
    "run": "Estimate C = E[∇f ∇fᵀ] and its eigenpairs. Repeating the command resumes it.",
    "check": (
        "Check, without gradients, for a one-dimensional active subspace of the PDE, your model or a table."
    ),
    "infer": (
        "Sample the posterior of the inputs, given noisy measurements of the outputs, and write a report. "
        "Repeating the command resumes it."
    ),
    "probability": (
        "Estimate P(f > T) or P(f < T), however rare, and the inputs that fail; write a report. "
        "Repeating the command resumes it."
    ),
    "sweep": "Estimate C for every length with every variance, and write a report. Repeating it resumes.",
    "solve": "Solve at one x: f, its gradient, and the fields for ParaView; or statistics of u.",
    "verify": "Taylor test of any model's gradient. The exit status is 1 unless it is correct.",
    "serve": "Serve any model over HTTP, by the UM-Bridge protocol, to clients in any language.",
    "analyze": (
        "Eigenpairs, figures and surrogates from a run file or table.\n\n"
        "No model is loaded or run unless you pass --model, --command, --problem or --rebuild."
    ),
    "score": (
        "Score methods on a catalogue problem: error against counted cost, its rate, and coverage.\n\n"
        "A method is a function of (model, budget, seed) that returns an estimate, (estimate, "
        "standard_error) or (estimate, (low, high))."
    ),
    "export": "Write a run's inputs, f, gradients and weights as CSV or NPZ.",
    "problems": "List the catalogue's named problems, or show one with its reference values.",
}
