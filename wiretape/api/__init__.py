"""The part of the Python API that reads a store, and so needs the full package. The rest is `wiretape.client`."""
