"""Models of everything that crosses a boundary: reports, options, policies, jobs and problems."""
