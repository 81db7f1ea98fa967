"""From what the user wrote to checked UFL forms on a DOLFINx mesh."""
