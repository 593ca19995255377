// A web server that spends its time in JSON, hashing, the collector and system calls.
package main

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
)

type item struct {
	Name   string
	Digest string
	Tags   map[string]int
}

func listItems(reply http.ResponseWriter, request *http.Request) {
	items := make([]item, 20)
	for i := range items {
		name := fmt.Sprintf("%s%d", request.URL.Path, i)
		items[i] = item{name, fmt.Sprintf("%x", sha256.Sum256([]byte(name))), map[string]int{name: i}}
	}
	if err := json.NewEncoder(reply).Encode(items); err != nil {
		log.Print(err)
	}
}

func main() {
	log.Fatal(http.ListenAndServe("127.0.0.1:8080", http.HandlerFunc(listItems)))
}
