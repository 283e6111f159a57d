"""Flight logs and subtitles: one small reader a format, and their use beside a video."""
