"""Other people's networks, behind our descriptor: spandrel's, ONNX files and Python files."""
