"""The store, and every view of it: tables, figures, the report and MLflow."""
