"""Results as the commands print them with --json. The keys are documented, so they must not change."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from pdebench.report.case_labels import length_value
from pdebench.report.failure_text import failures_data

if TYPE_CHECKING:
    from pdebench.core.run import Run
    from pdebench.driver.solution import Solution
    from pdebench.driver.statistics import FieldStatistics
    from pdebench.estimators.linear_check import LinearCheck
    from pdebench.estimators.output_checks import OutputChecks
    from pdebench.experiments.reproduction_result import Reproduction
    from pdebench.experiments.sweep_result import Sweep
    from pdebench.surrogates.analysis import Analysis
    from pdebench.verify.taylor_result import TaylorTest


def run_data(run: "Run") -> dict[str, Any]:
    """With several outputs the eigenpairs are the joint ones, and "outputs" has each one's own keys."""
    from pdebench.report.level_text import levels_data

    about = {
        "samples": run.sample_count,
        "kept": len(run),
        "inputs": run.inputs.names,
        "out": run.path,
        "config": run.config.as_json(),
    }
    data = _estimates(run) | about | levels_data(run) | failures_data(run.skipped_failures)
    if len(run.output_names) > 1:
        data["notes"] = run.notes
        data["outputs"] = {
            name: _estimates(run.output(index)) | {"constant": run.by_output[index].constant}
            for index, name in enumerate(run.output_names)
        }
    return data


def _estimates(run: "Run") -> dict[str, Any]:
    data: dict[str, Any] = {}
    if space := run.subspace:
        data = {
            "eigenvalues": space.eigenvalues,
            "intervals": space.intervals,
            "first_eigenvector": space.eigenvectors[:, 0],
            "dimension": space.dimension,
            "has_gap": space.has_gap,
            "subspace_distances": space.distances,
            "subspace_distance_intervals": space.distance_intervals,
            "effective_samples": space.effective_samples,
        }
    return data | {
        "reliable": run.reliable,
        "warnings": run.warnings,
        "mean_f": run.moments.mean,
        "mean_f_error": run.moments.mean_error,
        "std_f": run.moments.std,
        "std_f_error": run.moments.std_error,
    }


def solution_data(solution: "Solution") -> dict[str, Any]:
    values: dict[str, Any] = {"f": solution.fields.f, "gradient": solution.fields.gradient, "x": solution.x}
    values |= {"outputs": solution.fields.output_names}
    return values | {"out": solution.xdmf, "picture": solution.picture}


def statistics_data(statistics: "FieldStatistics") -> dict[str, Any]:
    from pdebench.report.solution_text import summarise_parts

    data = {key: getattr(statistics, key) for key in ("samples", "reliable", "warnings", "picture")}
    return data | {"parts": summarise_parts(statistics), "out": statistics.xdmf}


def taylor_data(test: "TaylorTest") -> dict[str, Any]:
    data = {"passed": test.passed, **asdict(test)}
    if len(test.verdicts) == 1 and not test.wrong_pullback:
        del data["output"], data["verdicts"], data["wrong_pullback"]
    return data


def check_data(check: "LinearCheck", output: str, notes: list[str]) -> dict[str, Any]:
    about = {"inputs": check.names, "output": output, "samples": len(check.f), "notes": notes}
    return _fit(check) | about | failures_data(check.failures)


def checks_data(checks: "OutputChecks", notes: list[str]) -> dict[str, Any]:
    first = next(iter(checks.values()))
    each = {"outputs": {name: _fit(check) for name, check in checks.items()}, "skipped": checks.skipped}
    return (
        each
        | {"inputs": first.names, "samples": len(first.f), "notes": notes}
        | failures_data(checks.failures)
    )


def _fit(check: "LinearCheck") -> dict[str, Any]:
    keys = ("w", "r2", "r2_loo", "intervals", "verdict", "log", "better_log_r2_loo", "slope", "intercept")
    return {key: getattr(check, key) for key in keys}


def analysis_data(analysis: "Analysis") -> dict[str, Any]:
    from pdebench.core.output_choice import output_name

    run, ridge, check = analysis.run, analysis.ridge, analysis.check
    data = run_data(run)
    for name, own in (analysis.checks or {}).items():
        data["outputs"][name] |= _fit(own)
    data |= {
        "output": output_name(run) if len(run.output_names) == 1 else None,
        "activity_scores": analysis.activity_scores,
        "analysis_warnings": analysis.warnings,
    }
    data |= _sensitivities_and_quantiles(analysis)
    if check is not None:
        data |= {"w": check.w, "r2": check.r2, "r2_loo": check.r2_loo, "verdict": check.verdict}
    data["surrogate"] = ridge and {
        "description": str(ridge),
        "dimension": ridge.dimension,
        "log": ridge.log,
        "directions": ridge.basis.T,
        "held_out_relative_error": ridge.held_out.relative_error,
        "held_out_rms_error": ridge.held_out.rms_error,
        "held_out_r2": ridge.held_out.r2,
    }
    parts = {
        "surrogate_mean": analysis.mean,
        "extremes": analysis.extremes,
        "predictions": analysis.prediction,
    }
    data |= {name: part and asdict(part) for name, part in parts.items()}
    return data | {"matches": [asdict(design) for design in analysis.matches]}


def _sensitivities_and_quantiles(analysis: "Analysis") -> dict[str, Any]:
    bounds, found = analysis.sobol_bounds, analysis.quantiles
    keys = ("probabilities", "values", "errors", "intervals", "resolved")
    return {
        "sobol_bounds": bounds and asdict(bounds) | {"reliable": bounds.reliable},
        "quantiles": found and {key: getattr(found, key) for key in keys},
    }


def sweep_data(result: "Sweep") -> dict[str, Any]:
    gaps = []
    for length, kappa in result.kappa.items():
        curve = result.curve(length)
        gaps.append(
            {
                "length": length_value(length),
                "slope": curve.fit.slope if curve.fit else None,
                "kappa": kappa,
                "law_holds_up_to": curve.holds_up_to,
            }
        )
    return {
        "report": result.report,
        "reliable": result.reliable,
        "cases": [
            {"length": length_value(case.length), "variance": case.variance, **run_data(case.run)}
            for case in result.cases
        ],
        "gaps": gaps,
    }


def talk_data(result: "Reproduction") -> dict[str, Any]:
    angles = {case.name: case.check_angles for case in result.benchmarks}
    return sweep_data(result.sweep) | {"report": result.report, "linear_check_angles": angles}
