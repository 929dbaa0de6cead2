"""Every caller's text takes this one way to speech, and only the sink at its end differs.

    Script -> plan.py -> parts -> batches.py, with checking.py and retries.py -> takes -> a sink

The sinks keep a reading in the library (reader.py), send audio to a listener (listening.py), or
hand back single takes (speaking.py).
"""
