"""No damaged run leaves its store, or enters one."""

from wiretape_store.format.run import Run


def check_bodies(run: Run) -> None:
    """Raises Damage. Reading a body checks its hash, and those of its objects."""
    for step in run.steps:
        for body in step.bodies:
            for _ in body.blocks():
                pass
