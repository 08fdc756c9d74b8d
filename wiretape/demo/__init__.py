"""`wiretape demo`: a stand-in provider, an agent, and a walk through recording and replaying it."""
