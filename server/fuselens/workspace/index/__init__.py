"""What a file can learn from the other files of its project.

`scanning` skims each source for what it may define, and `survey` joins the scans. `records` reads in full the files
that some call leads to. `imports` follows one file's calls through them, and `neighbours` keeps that up to date.
"""
