"""A case is a function from a Bench to its figures. Adding one is adding a file and a row."""

from benchmarks.cases import (
    agent_size,
    conversation_size,
    large_bodies,
    long_recording,
    pytest_suite,
    rate,
    ready,
    redaction,
)

CASES = {
    "rate": rate.measure,
    "ready": ready.measure,
    "conversation-size": conversation_size.measure,
    "agent-size": agent_size.measure,
    "redaction": redaction.measure,
    "long-recording": long_recording.measure,
    "large-bodies": large_bodies.measure,
    "pytest": pytest_suite.measure,
}
