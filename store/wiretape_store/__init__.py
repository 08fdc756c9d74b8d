"""Steps, runs and objects on disk. `docs/format.md` specifies what is written here.

Start at `store.Store` to read a run, and at `writing.writer.RunWriter` to write one. Imports point down this list:

    writing/     recording a run, and writing one that is made from another
    upkeep/      checking a store, and deleting what it no longer needs
    sidecars/    files beside a run: its rules, and the mark that its command awaits approval
    store        finding and opening runs
    format/      the lines of a run file
    bodies/      a body as literal text, ranges of earlier bodies, and objects
    redaction/   taking secrets and personal data out
    step, files, errors     the values, disk calls and errors that all of those use
"""
