module acts

go 1.16
