import java.util.Arrays;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.producer.SendCallback;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.common.message.Message;

/**
 * Produce NAMESRV_LIST TOPIC COUNT [batches]: what the `produce` example does by default, or with `--linger 0.01`, with
 * Apache's Java client.
 */
public class Produce {
    public static void main(String[] args) throws Exception {
        DefaultMQProducer producer = new DefaultMQProducer("java-producer");
        producer.setNamesrvAddr(args[0]);
        boolean batches = args.length > 3;
        // Its defaults are the example's: 10 ms, and 32 KiB.
        producer.setAutoBatch(batches);
        int inFlight = batches ? 4096 : 64;
        producer.start();
        int count = Integer.parseInt(args[2]);
        Semaphore window = new Semaphore(inFlight);
        AtomicInteger failed = new AtomicInteger();
        SendCallback ended = new SendCallback() {
            public void onSuccess(SendResult result) {
                window.release();
            }

            public void onException(Throwable cause) {
                if (failed.getAndIncrement() == 0) cause.printStackTrace();
                window.release();
            }
        };
        byte[] dots = new byte[128];
        Arrays.fill(dots, (byte) '.');
        for (int n = 0; n < count; n++) {
            byte[] body = dots.clone(), number = Integer.toString(n).getBytes();
            System.arraycopy(number, 0, body, 0, number.length);
            // The first goes alone, and finds the route.
            if (n == 0) {
                producer.send(new Message(args[1], body));
            } else {
                window.acquire();
                producer.send(new Message(args[1], body), ended);
            }
        }
        window.acquire(inFlight);
        producer.shutdown();
        System.out.println("sent " + (count - failed.get()) + " failed " + failed);
    }
}
