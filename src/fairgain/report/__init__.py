"""Tables, figures and the HTML page, from the content of summary.json and users.csv."""
