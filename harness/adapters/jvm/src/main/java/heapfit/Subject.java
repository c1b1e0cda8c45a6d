package heapfit;

import java.io.IOException;
import java.util.List;
import java.util.Map;

/**
 * A structure to measure. Override the methods of its family, and give it a public constructor
 * that takes a {@link Setup} or nothing.
 */
public interface Subject {
  /** Membership and top-k: takes a key. Structure: adds item number {@code key.integer()}. */
  default void add(Key key) throws IOException {
    throw lacks("add");
  }

  /** Membership: whether the key may have been added. Cache: whether it is held, with no use. */
  default boolean contains(Key key) {
    throw lacks("contains");
  }

  /** Membership and structure: removes what was added. Without it, there is no churn. */
  default void remove(Key key) {
    throw lacks("remove");
  }

  /** Membership: called once after the last key. */
  default void finish() {}

  /** Top-k: its most frequent keys, each a {@code String} or a {@code Long}, with their counts. */
  default Map<?, ? extends Number> top(int k) throws IOException {
    throw lacks("top");
  }

  /** Cache: looks a key up, loads it on a miss, and says whether it was a hit. */
  default boolean request(Key key) {
    throw lacks("request");
  }

  /** Ring: routes to these nodes from now on. */
  default void setNodes(List<String> nodes) {
    throw lacks("setNodes");
  }

  /** Ring: the place in that list of the node that owns the key. */
  default int owner(Key key) {
    throw lacks("owner");
  }

  /** Takes a batch. Override it if batches are faster. */
  default void addAll(List<Key> keys) throws IOException {
    for (Key key : keys) {
      add(key);
    }
  }

  /** How many of a batch it contains. */
  default long countContained(List<Key> keys) {
    long count = 0;
    for (Key key : keys) {
      count += contains(key) ? 1 : 0;
    }
    return count;
  }

  /** Called when heapfit has no more use for it. */
  default void close() throws IOException {}

  private UnsupportedOperationException lacks(String method) {
    return new UnsupportedOperationException(getClass().getName() + " must override " + method);
  }
}
