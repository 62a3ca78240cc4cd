"""HTTP: the API, the 1EdTech calls, and the pages of respondents and organisers."""
