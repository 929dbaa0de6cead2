"""The one way from text to speech: a plan, a batch loop with its retries, and a sink."""
