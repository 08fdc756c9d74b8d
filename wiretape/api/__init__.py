"""The Python API. `wiretape/__init__.py` lists what is public."""
