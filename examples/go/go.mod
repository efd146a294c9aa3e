module symjet-example

go 1.19
