"""This is what stands between the network and the studio: sign-in, limits and the API."""
