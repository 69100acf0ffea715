"""What the editor shows in the text: one module for each topic, exporting `ANNOTATOR`."""
