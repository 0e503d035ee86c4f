"""Still films, on patients that the finder never trained on."""
