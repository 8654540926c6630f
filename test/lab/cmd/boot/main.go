//go:build linux

// Command boot is the init system of the real lab's machines. The lab gives it a machine's disk; it
// then starts itself without an argument to run the machine's services.
package main

import (
	"log"
	"os"

	"github.com/capi-drydock/drydock/test/lab/site/boot"
)

func main() {
	if len(os.Args) > 1 {
		log.Fatal(boot.Init(os.Args[1]))
	}
	log.Fatal(boot.Services())
}
