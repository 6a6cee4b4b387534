"""Outside formats, one module each: files in, a `Bundle` out."""
