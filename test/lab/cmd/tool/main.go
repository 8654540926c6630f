// Command tool prints the path of each program it is given by name, after installing or building it.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/capi-drydock/drydock/test/lab/tools"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) < 2 {
		log.Fatal("usage: tool NAME...")
	}
	for _, name := range os.Args[1:] {
		path, err := tools.Path(context.Background(), name)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(path)
	}
}
