"""The report and figures of `stratify` and `assign_subtypes`."""
