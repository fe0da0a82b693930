"""The benchmark: a study is data, each run of it is stored, and scoring reads the store."""
