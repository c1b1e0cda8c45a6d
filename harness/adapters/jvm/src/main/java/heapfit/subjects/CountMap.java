package heapfit.subjects;

import heapfit.Key;
import heapfit.Subject;
import java.util.HashMap;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.stream.Collectors;

/** A count for each whole key. */
public final class CountMap implements Subject {
  private final Map<String, Integer> counts = new HashMap<>();

  @Override
  public void add(Key key) {
    // Unlike merge, put doubles the table as soon as it is three quarters full.
    String text = key.text();
    counts.put(text, Math.incrementExact(counts.getOrDefault(text, 0)));
  }

  @Override
  public Map<String, Integer> top(int k) {
    var best = new PriorityQueue<Map.Entry<String, Integer>>(Map.Entry.comparingByValue());
    for (var entry : counts.entrySet()) {
      best.add(entry);
      if (best.size() > k) {
        best.remove();
      }
    }
    return best.stream().collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue));
  }
}
