"""The studio over HTTP and a WebSocket, in the shape of OpenAI's speech API."""
