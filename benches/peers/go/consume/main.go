// Usage: consume NAMESRV GROUP TOPIC COUNT. It counts a topic's messages from the first, with Apache's Go push consumer.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/apache/rocketmq-client-go/v2/consumer"
	"github.com/apache/rocketmq-client-go/v2/primitive"
	"github.com/apache/rocketmq-client-go/v2/rlog"
)

func main() {
	rlog.SetLogLevel("fatal")
	count, err := strconv.ParseInt(os.Args[4], 10, 64)
	check(err)
	client, err := consumer.NewPushConsumer(
		consumer.WithNameServer([]string{os.Args[1]}),
		consumer.WithGroupName(os.Args[2]),
		consumer.WithConsumeFromWhere(consumer.ConsumeFromFirstOffset),
	)
	check(err)

	var seen atomic.Int64
	done := make(chan struct{})
	finish := sync.OnceFunc(func() { close(done) })
	handle := func(_ context.Context, messages ...*primitive.MessageExt) (consumer.ConsumeResult, error) {
		if seen.Add(int64(len(messages))) >= count {
			finish()
		}
		return consumer.ConsumeSuccess, nil
	}
	check(client.Subscribe(os.Args[3], consumer.MessageSelector{}, handle))
	check(client.Start())
	<-done
	check(client.Shutdown())
	fmt.Fprintln(os.Stderr, "consumed", count)
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
