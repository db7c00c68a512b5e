import com.codahale.metrics.MetricRegistry;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import java.net.URI;
import java.time.Clock;
import java.util.List;
import org.prebid.server.cache.BasicPbcStorageService;
import org.prebid.server.cache.PbcStorageService;
import org.prebid.server.cache.proto.request.module.StorageDataType;
import org.prebid.server.cache.utils.CacheServiceUtil;
import org.prebid.server.json.JacksonMapper;
import org.prebid.server.json.ObjectMapperProvider;
import org.prebid.server.metric.AccountMetricsVerbosityResolver;
import org.prebid.server.metric.CounterType;
import org.prebid.server.metric.Metrics;
import org.prebid.server.metric.model.AccountMetricsVerbosityLevel;
import org.prebid.server.vertx.httpclient.BasicHttpClient;

/** Drives Prebid Server Java's own storage client. Arguments: URL, API key, rounds. Prints NAME=RESULT lines. */
public class StorageClientRun {
    // The names that the Optable module uses.
    static final String APPLICATION = "prebid-Java";
    static final String MODULE = "optable-targeting";

    static PbcStorageService storage;

    public static void main(String[] arguments) throws Exception {
        final Vertx vertx = Vertx.vertx();
        final var verbosity =
                new AccountMetricsVerbosityResolver(AccountMetricsVerbosityLevel.none, List.of(), List.of());
        storage = new BasicPbcStorageService(
                new BasicHttpClient(vertx, vertx.createHttpClient()),
                URI.create(arguments[0]).toURL(),
                arguments[1],
                20_000,
                new JacksonMapper(ObjectMapperProvider.mapper()),
                Clock.systemUTC(),
                new Metrics(new MetricRegistry(), CounterType.counter, verbosity));

        System.out.println("miss=" + read("absent"));
        for (StorageDataType type : StorageDataType.values()) {
            write(type.name(), "{\"a\":\"<é>\"}", type, null);
            System.out.println(type + "=" + read(type.name()));
        }
        // The client pastes a key into the query, so the module escapes it once more for a read.
        write("tenant:origin:203.0.113.7:&id=e%3Aabc", "audience", StorageDataType.TEXT, 86_400);
        System.out.println("escaped=" + read("tenant:origin:203.0.113.7:%26id%3De%253Aabc"));

        int good = 0;
        for (int round = 0; round < Integer.parseInt(arguments[2]); round++) {
            write("counter", "round " + round, StorageDataType.TEXT, 60);
            good += read("counter").equals("round " + round) ? 1 : 0;
        }
        System.out.println("rounds=" + good);
        System.out.println("headers=" + CacheServiceUtil.CACHE_HEADERS.getAll("x-pbc-api-key").size());
        System.exit(0);
    }

    static void write(String key, String value, StorageDataType type, Integer ttl) {
        outcome(storage.storeEntry(key, value, type, ttl, APPLICATION, MODULE).map("stored"));
    }

    static String read(String key) {
        return outcome(storage.retrieveEntry(key, MODULE, APPLICATION).map(entry -> entry.getValue()));
    }

    static String outcome(Future<String> call) {
        return call.otherwise(Throwable::getMessage).toCompletionStage().toCompletableFuture().join();
    }
}
