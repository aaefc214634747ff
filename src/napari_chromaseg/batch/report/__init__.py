"""report.html: one page, with nothing to fetch, that a paper can be written from."""
