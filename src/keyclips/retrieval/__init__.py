"""From a query to scored times: pictures, words, their fusion, and the verdict."""
