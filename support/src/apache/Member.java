import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.consumer.listener.ConsumeConcurrentlyStatus;
import org.apache.rocketmq.client.consumer.listener.ConsumeOrderlyStatus;
import org.apache.rocketmq.client.consumer.listener.MessageListenerConcurrently;
import org.apache.rocketmq.client.consumer.listener.MessageListenerOrderly;
import org.apache.rocketmq.common.consumer.ConsumeFromWhere;
import org.apache.rocketmq.common.message.MessageExt;

/**
 * Member NAMESRV_LIST GROUP TOPIC (concurrent | ordered) NAMESPACE. A push consumer that obeys the lines "wake", "join"
 * and "leave", and says "done" after each. It uses only what all releases from 4.9 on have.
 */
public class Member {
    public static void main(String[] args) {
        // The clients' threads would keep the JVM alive, so every path ends in an exit.
        try {
            BufferedReader orders = new BufferedReader(new InputStreamReader(System.in, UTF_8));
            DefaultMQPushConsumer consumer = null;
            for (String order; (order = orders.readLine()) != null; ) {
                switch (order) {
                    case "join" -> consumer = join(args[0], args[1], args[2], args[3].equals("ordered"), args[4]);
                    case "wake" -> {}
                    case "leave" -> consumer.shutdown();
                    default -> throw new IllegalArgumentException(order);
                }
                System.out.println("done");
            }
            System.exit(0);
        } catch (Throwable e) {
            e.printStackTrace();
            System.exit(1);
        }
    }

    @SuppressWarnings("deprecation")
    static DefaultMQPushConsumer join(String nameServers, String group, String topic, boolean isOrdered, String namespace)
            throws Exception {
        DefaultMQPushConsumer consumer = new DefaultMQPushConsumer(group);
        if (!namespace.isEmpty()) consumer.setNamespace(namespace);
        consumer.setNamesrvAddr(nameServers);
        consumer.setConsumeFromWhere(ConsumeFromWhere.CONSUME_FROM_FIRST_OFFSET);
        consumer.subscribe(topic, "*");
        if (isOrdered) {
            consumer.registerMessageListener((MessageListenerOrderly) (messages, context) -> {
                print(messages);
                return ConsumeOrderlyStatus.SUCCESS;
            });
        } else {
            consumer.registerMessageListener((MessageListenerConcurrently) (messages, context) -> {
                print(messages);
                return ConsumeConcurrentlyStatus.CONSUME_SUCCESS;
            });
        }
        consumer.start();
        return consumer;
    }

    static void print(List<MessageExt> messages) {
        for (MessageExt m : messages) {
            long micros = ChronoUnit.MICROS.between(Instant.EPOCH, Instant.now());
            System.out.println(String.join(" ", "handled", "" + micros, m.getTopic(), m.getBrokerName(), "" + m.getQueueId(),
                "" + m.getQueueOffset(), "" + (m.getReconsumeTimes() + 1), new String(m.getBody(), UTF_8)));
        }
    }
}
