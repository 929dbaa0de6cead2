"""This package lets a page outlive a reload, a lost connection and a restart.

The browser keeps what its controls hold (`controls.py`). The server keeps a desk for each visitor,
with what is open and the jobs that run (`desk.py`). Every event is one request that can safely be
sent again, and the browser asks for news of its jobs (`transport.py`).
"""
