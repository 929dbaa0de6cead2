"""The API serves speech over HTTP and a WebSocket, in the shape of OpenAI's."""
