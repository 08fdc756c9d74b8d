"""A case is a function from a Bench to its figures. Adding one is adding a file and a row."""

from benchmarks.cases import (
    agent_size,
    bucket,
    conversation,
    first_token,
    large_bodies,
    long_recording,
    miss,
    pytest_suite,
    rate,
    ready,
    redaction,
    scale,
    viewer,
)

CASES = {
    "rate": rate.measure,
    "ready": ready.measure,
    "conversation": conversation.measure,
    "first-token": first_token.measure,
    "miss": miss.measure,
    "scale": scale.measure,
    "agent-size": agent_size.measure,
    "redaction": redaction.measure,
    "long-recording": long_recording.measure,
    "large-bodies": large_bodies.measure,
    "pytest": pytest_suite.measure,
    "viewer": viewer.measure,
    "bucket": bucket.measure,
}
