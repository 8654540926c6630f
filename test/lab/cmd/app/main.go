// Command app is what an App's pods run in the real lab: a web server that stops as a well-made one does.
package main

import (
	"bytes"
	"context"
	"flag"
	"io"
	"log"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"
)

var (
	linger = flag.Duration("linger", 5*time.Second, "go on answering this long after SIGTERM, until every kube-proxy has dropped the pod")
	lock   = flag.String("lock", "", "hold a lock on this file, and fail if another process has it")
	host   = flag.String("host", "", "a file that describes the node")
	refuse = flag.String("refuse", "", "fail if that file has this text, as on a node image that lacks something")
)

func main() {
	flag.Parse()
	if *lock != "" {
		fd, err := syscall.Open(*lock, syscall.O_CREAT|syscall.O_RDWR, 0o600)
		if err == nil {
			err = syscall.Flock(fd, syscall.LOCK_EX|syscall.LOCK_NB)
		}
		if err != nil {
			log.Fatalf("locking %s: %v", *lock, err)
		}
	}
	if *refuse != "" {
		if description, err := os.ReadFile(*host); err != nil || bytes.Contains(description, []byte(*refuse)) {
			log.Fatalf("this node will not do: %s has %q, or cannot be read: %v", *host, *refuse, err)
		}
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	// A write that fails is for the client to notice.
	http.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, os.Getenv("HOSTNAME")) })
	http.HandleFunc("/metrics", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "app_info 1\n") })
	server := &http.Server{Addr: ":8080", ReadHeaderTimeout: time.Minute}
	go func() { log.Fatal(server.ListenAndServe()) }()
	<-ctx.Done()
	time.Sleep(*linger)
}
