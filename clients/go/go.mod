module adstate/storage

go 1.19
