VERSION = "0.1.0"
PROTOCOL = 1
"""The version of the control API that this client speaks."""
