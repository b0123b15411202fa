"""Where readings come from. Each library's errors end here, as RequestError."""
