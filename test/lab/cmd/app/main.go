// Command app is what an App's pods run in the real lab: a web server that stops as a well-made one does.
package main

import (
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
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	server := &http.Server{Addr: ":8080", ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, os.Getenv("HOSTNAME")) // The client notices.
	})}
	go func() { log.Fatal(server.ListenAndServe()) }()
	<-ctx.Done()
	time.Sleep(*linger)
}
