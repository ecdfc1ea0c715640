// An EntryUpdate within the kernel that completes a product. `update_arguments` gives these parameters.
#define UPDATE_PARAMETERS(type)                                                  \
  int update, const INFEM_GLOBAL type *load, const INFEM_GLOBAL type *iterate,   \
      const INFEM_GLOBAL type *inverse_diagonal, type momentum, type step_size

#define RELAXED(i, previous, product) \
  (iterate[i] + momentum * (iterate[i] - (previous)) + step_size * inverse_diagonal[i] * (load[i] - (product)))

// The new entry i of the update's target.
#define UPDATED(target, i, product)    \
  (update == 0   ? (product)           \
   : update == 1 ? load[i] - (product) \
                 : RELAXED(i, update == 2 ? 0 : target[i], product))
