import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Collection;
import java.util.HexFormat;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import org.apache.rocketmq.client.consumer.DefaultLitePullConsumer;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.producer.RequestCallback;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.client.producer.SendStatus;
import org.apache.rocketmq.client.utils.MessageUtil;
import org.apache.rocketmq.common.consumer.ConsumeFromWhere;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageClientIDSetter;
import org.apache.rocketmq.common.message.MessageExt;
import org.apache.rocketmq.common.message.MessageQueue;

/** Peer (produce | consume | converse) NAMESRV_LIST TOPIC COUNT. It uses only what all releases from 4.9 on have. */
public class Peer {
    static final long PATIENCE_MILLIS = 30_000;

    public static void main(String[] args) {
        // The clients' threads would keep the JVM alive, so every path ends in an exit.
        try {
            int count = Integer.parseInt(args[3]);
            switch (args[0]) {
                case "produce" -> produce(args[1], args[2], count);
                case "consume" -> consume(args[1], args[2], count);
                case "converse" -> converse(args[1], args[2], count);
                default -> throw new IllegalArgumentException(args[0]);
            }
            System.exit(0);
        } catch (Throwable e) {
            e.printStackTrace();
            System.exit(1);
        }
    }

    static void produce(String nameServers, String topic, int count) throws Exception {
        DefaultMQProducer producer = new DefaultMQProducer("java-producer");
        producer.setNamesrvAddr(nameServers);
        // A cold broker is slow, and a retry could store a message twice.
        producer.setSendMsgTimeout((int) PATIENCE_MILLIS);
        producer.setRetryTimesWhenSendFailed(0);
        producer.start();
        awaitQueues(() -> producer.fetchPublishMessageQueues(topic));
        for (int n = 0; n < count; n++) {
            String body = "message-" + n;
            if (n % 10 == 0) body += ".".repeat(5000 - body.length());
            SendResult result = producer.send(new Message(topic, "tag-" + n, "key-" + n, body.getBytes(UTF_8)));
            if (result.getSendStatus() != SendStatus.SEND_OK) throw new IllegalStateException(result.toString());
        }
        producer.shutdown();
    }

    static void consume(String nameServers, String topic, int count) throws Exception {
        // A new group has no stored offsets, and assigning queues saves the wait for a rebalance.
        DefaultLitePullConsumer consumer = new DefaultLitePullConsumer("java-consumer-" + System.nanoTime());
        consumer.setNamesrvAddr(nameServers);
        consumer.setConsumeFromWhere(ConsumeFromWhere.CONSUME_FROM_FIRST_OFFSET);
        consumer.start();
        consumer.assign(awaitQueues(() -> consumer.fetchMessageQueues(topic)));
        long deadline = System.currentTimeMillis() + PATIENCE_MILLIS;
        for (int seen = 0; seen < count && System.currentTimeMillis() < deadline; ) {
            for (MessageExt message : consumer.poll(100)) {
                if (seen++ < count) print(message);
            }
        }
        consumer.shutdown();
    }

    /** Replies to so many requests on the topic, and then makes as many on the topic with "Back" after its name. */
    static void converse(String nameServers, String topic, int count) throws Exception {
        DefaultMQProducer producer = new DefaultMQProducer("java-producer");
        producer.setNamesrvAddr(nameServers);
        producer.start();
        DefaultLitePullConsumer consumer = new DefaultLitePullConsumer("java-responder");
        consumer.setNamesrvAddr(nameServers);
        consumer.setConsumeFromWhere(ConsumeFromWhere.CONSUME_FROM_FIRST_OFFSET);
        consumer.start();
        consumer.assign(awaitQueues(() -> consumer.fetchMessageQueues(topic)));
        // With no retry, each reply has to get through whichever broker's turn it is.
        producer.setRetryTimesWhenSendFailed(0);
        long deadline = System.currentTimeMillis() + 2 * PATIENCE_MILLIS;
        for (int seen = 0; seen < count && System.currentTimeMillis() < deadline; ) {
            for (MessageExt request : consumer.poll(100)) {
                byte[] body = ("re: " + new String(request.getBody(), UTF_8)).getBytes(UTF_8);
                producer.send(MessageUtil.createReplyMessage(request, body), PATIENCE_MILLIS);
                seen++;
            }
        }
        for (int n = 0; n < count; n++) {
            // In 5.3.3 the other forms of this call give up as soon as the request is stored.
            CompletableFuture<Message> outcome = new CompletableFuture<>();
            Message request = new Message(topic + "Back", ("why " + n).getBytes(UTF_8));
            producer.request(request, (queues, message, key) -> queues.get(0), null, new RequestCallback() {
                public void onSuccess(Message reply) { outcome.complete(reply); }
                public void onException(Throwable error) { outcome.completeExceptionally(error); }
            }, PATIENCE_MILLIS);
            Message reply = outcome.get();
            System.out.println("replied " + new String(reply.getBody(), UTF_8));
        }
        // The last reply is confirmed to the broker only after it has been handed over here.
        Thread.sleep(1000);
    }

    /** A new topic takes a moment to reach the name servers. */
    static Collection<MessageQueue> awaitQueues(Callable<Collection<MessageQueue>> lookup) throws Exception {
        long deadline = System.currentTimeMillis() + PATIENCE_MILLIS;
        while (true) {
            try {
                return lookup.call();
            } catch (MQClientException e) {
                if (System.currentTimeMillis() > deadline) throw e;
                Thread.sleep(100);
            }
        }
    }

    /** Bytes and text are in hex, so that any value fits on the line. An absent value is "-". */
    static void print(MessageExt m) {
        System.out.println(String.join(" ", "consumed", HexFormat.of().formatHex(m.getBody()), hex(m.getTags()),
            hex(m.getKeys()), hex(MessageClientIDSetter.getUniqID(m)), hex(m.getBrokerName()), "" + m.getQueueId()));
    }

    static String hex(String text) {
        return text == null ? "-" : HexFormat.of().formatHex(text.getBytes(UTF_8));
    }
}
