"""Our speed against OSNet behind FastAPI, over HTTP. docs/speed.md has the method."""
