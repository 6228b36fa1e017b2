"""The damage that cameras, codecs and web sites do to faces."""
