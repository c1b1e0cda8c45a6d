package heapfit.spark;

import static java.nio.charset.StandardCharsets.UTF_8;

import heapfit.Key;
import heapfit.Setup;
import heapfit.Subject;
import java.io.IOException;
import java.io.Serializable;
import java.io.Writer;
import java.net.URISyntaxException;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaSparkContext;
import scala.Tuple2;

/** Writes the stream to a file, one key a line, and counts that file with a Spark job. */
public final class SparkCounts implements Subject {
  private record ByCount() implements Comparator<Tuple2<String, Long>>, Serializable {
    @Override
    public int compare(Tuple2<String, Long> a, Tuple2<String, Long> b) {
      return Long.compare(a._2(), b._2());
    }
  }

  private final JavaSparkContext spark;
  private final Path input;
  private final Writer lines;

  public SparkCounts(Setup setup) throws IOException, URISyntaxException {
    // Executors elsewhere need this class, from the jar beside its folder.
    Path classes = Path.of(getClass().getProtectionDomain().getCodeSource().getLocation().toURI());
    SparkConf conf =
        new SparkConf()
            .setAppName("heapfit top-k")
            .setMaster(setup.option("master"))
            .setJars(new String[] {classes.resolveSibling("heapfit-spark.jar").toString()})
            .setIfMissing("spark.ui.enabled", "false")
            .setIfMissing("spark.log.level", "WARN");
    spark = new JavaSparkContext(conf);
    input = Path.of(setup.option("folder"), "items.txt");
    lines = Files.newBufferedWriter(input);
  }

  @Override
  public void add(Key key) throws IOException {
    // A key may hold a line end.
    lines.append(URLEncoder.encode(key.text(), UTF_8)).append('\n');
  }

  @Override
  public Map<String, Long> top(int k) throws IOException {
    lines.close();
    return spark
        .textFile("file:" + input, spark.defaultParallelism())
        .mapToPair(line -> new Tuple2<>(line, 1L))
        // This combines within each partition before the shuffle.
        .reduceByKey(Long::sum)
        .top(k, new ByCount())
        .stream()
        .collect(Collectors.toMap(entry -> URLDecoder.decode(entry._1(), UTF_8), Tuple2::_2));
  }

  @Override
  public void close() throws IOException {
    lines.close();
    spark.close();
  }
}
