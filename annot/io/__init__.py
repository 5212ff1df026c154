"""One reader or writer per format: the only place where coordinates change convention."""
