"""The report: one self-contained page. `page.write_report` puts it together, from a module for each part."""
