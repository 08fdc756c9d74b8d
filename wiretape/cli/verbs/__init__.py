"""One module for each verb: it parses its options, calls one function and prints."""
