// Usage: produce NAMESRV TOPIC COUNT. It does what the `produce` example does by default, with Apache's Go client.
package main

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"os"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/apache/rocketmq-client-go/v2/primitive"
	"github.com/apache/rocketmq-client-go/v2/producer"
	"github.com/apache/rocketmq-client-go/v2/rlog"
)

const inFlight = 64

func main() {
	rlog.SetLogLevel("fatal")
	count, err := strconv.ParseInt(os.Args[3], 10, 64)
	check(err)
	client, err := producer.NewDefaultProducer(producer.WithNameServer([]string{os.Args[1]}))
	check(err)
	check(client.Start())

	var next, failed atomic.Int64
	// Says whether there was a message left. SendAsync would start a goroutine for each, which costs more.
	send := func() bool {
		n := next.Add(1) - 1
		if n >= count {
			return false
		}
		body := bytes.Repeat([]byte{'.'}, 128)
		strconv.AppendInt(body[:0], n, 10)
		if _, err := client.SendSync(context.Background(), primitive.NewMessage(os.Args[2], body)); err != nil {
			failed.Add(1)
		}
		return true
	}
	// The first goes alone, and finds the route.
	send()
	var senders sync.WaitGroup
	for range inFlight {
		senders.Add(1)
		go func() {
			defer senders.Done()
			for send() {
			}
		}()
	}
	senders.Wait()
	check(client.Shutdown())
	fmt.Println("sent", count-failed.Load(), "failed", failed.Load())
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
